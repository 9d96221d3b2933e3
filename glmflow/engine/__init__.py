"""Maximum likelihood for many models at once. Arrays and a family go in; no pandas, no spec."""
