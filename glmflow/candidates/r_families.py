"""Well-known families and links of R's packages that glmflow lacks, and what to write in their place."""

_INSTEAD = {
    ("truncated_nbinom1",): "Write `family: truncated_negbin`. With zeros, `nbinom1` with `hurdle: ~ 1`.",
    (
        "truncated_compois",
        "truncated_genpois",
    ): "For counts with zeros, write `family: compois` with `hurdle`.",
    ("genpois",): "For counts with too little scatter write `family: compois`, and with too much `negbin`.",
    ("zip", "ziplss", "zero_inflated_poisson"): "Write `family: poisson` with `zero_inflation: ~ 1`.",
    ("zinb", "zero_inflated_negbinomial"): "Write `family: negbin` with `zero_inflation: ~ 1`.",
    (
        "hurdle_poisson",
        "hurdle_negbinomial",
        "hurdle_gamma",
        "hurdle_lognormal",
        "zigamma",
    ): "Write the family alone, such as `poisson` or `gamma`, with `hurdle: ~ 1`.",
    ("zero_inflated_beta",): "Write `family: beta` with `hurdle: ~ 1`.",
    ("zero_one_inflated_beta",): "For proportions with zeros and ones, write `family: ordbeta`.",
    ("betar",): "Write `family: beta`.",
    ("negbinomial",): "Write `family: negbin`.",
    ("tw",): "Write `family: tweedie`.",
    ("scat",): "Write `family: student`.",
    ("ocat",): "Write `family: ordinal`.",
    ("gaulss",): "Write `family: gaussian` with a `dispersion` formula.",
    ("quasi",): "Write `family: quasipoisson` or `quasibinomial`.",
    (
        "multinomial",
        "multinom",
        "categorical",
        "dirichlet",
    ): "For ordered classes write `family: ordinal`. Otherwise model each class with `binomial`.",
    ("exponential",): "Write `family: weibull`, which is the exponential where its `shape` is 1.",
    ("loglogistic",): "Write `family: lognormal`, which is very like it.",
    (
        "skewnormal",
        "skew_normal",
    ): "For positive values with a long tail, write `family: lognormal` or `gamma`.",
}
INSTEAD = {name: advice for names, advice in _INSTEAD.items() for name in names}
