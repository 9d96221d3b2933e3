"""Well-known families and links of R's packages that glmflow lacks, and what to write in their place."""

_INSTEAD = {
    (
        "truncated_poisson",
        "pospoisson",
        "ztpoisson",
    ): "For counts with no zeros, model `I(y - 1)` with `family: poisson`. With zeros, add `hurdle: ~ 1`.",
    (
        "truncated_nbinom1",
        "truncated_nbinom2",
        "truncated_negbin",
        "posnegbinomial",
    ): "For counts with no zeros, model `I(y - 1)` with `family: negbin`. With zeros, add `hurdle: ~ 1`.",
    (
        "compois",
        "com_poisson",
        "genpois",
    ): "For counts with too little scatter write `family: quasipoisson`, and with too much `negbin`.",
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
    (
        "ordbeta",
        "zero_one_inflated_beta",
    ): "For proportions with zeros and ones, model `squeeze(y)` with `family: beta`.",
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
    (
        "exponential",
        "weibull",
    ): "For times that were all seen to end, write `family: gamma` with `link: log`, or `lognormal`.",
    (
        "cox",
        "coxph",
        "cox_ph",
    ): "Censored times cannot be fitted. For survival to a fixed time, write `family: binomial`.",
    (
        "skewnormal",
        "skew_normal",
    ): "For positive values with a long tail, write `family: lognormal` or `gamma`.",
    (
        "loglog",
    ): "Model the other outcome with `link: cloglog`, which is the same model with the signs reversed.",
}
INSTEAD = {name: advice for names, advice in _INSTEAD.items() for name in names}
