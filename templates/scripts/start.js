addThemeSwitch();
