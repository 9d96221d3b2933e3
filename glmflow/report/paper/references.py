"""The sources that the Methods paragraph cites for the models and their ranking."""

from glmflow.report.text import Reference

AKAIKE = Reference(
    "Akaike 1974",
    "Akaike, H. (1974). A new look at the statistical model identification. IEEE Transactions on Automatic "
    "Control, 19, 716–723.",
)
ARNOLD = Reference(
    "Arnold 2010",
    "Arnold, T. W. (2010). Uninformative parameters and model selection using Akaike's Information "
    "Criterion. Journal of Wildlife Management, 74, 1175–1178.",
)
BURNHAM = Reference(
    "Burnham & Anderson 2002",
    "Burnham, K. P. & Anderson, D. R. (2002). Model Selection and Multimodel Inference, 2nd ed. Springer.",
)
BURNHAM_2004 = Reference(
    "Burnham & Anderson 2004",
    "Burnham, K. P. & Anderson, D. R. (2004). Multimodel inference: understanding AIC and BIC in model "
    "selection. Sociological Methods & Research, 33, 261–304.",
)
FIRTH = Reference(
    "Firth 1993",
    "Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika, 80, 27–38.",
)
HARRIS = Reference(
    "Harris et al. 2020",
    "Harris, C. R. et al. (2020). Array programming with NumPy. Nature, 585, 357–362.",
)
HUBER = Reference(
    "Huber 1964",
    "Huber, P. J. (1964). Robust estimation of a location parameter. Annals of Mathematical Statistics, 35,"
    " 73–101.",
)
HURVICH = Reference(
    "Hurvich & Tsai 1989",
    "Hurvich, C. M. & Tsai, C.-L. (1989). Regression and time series model selection in small samples. "
    "Biometrika, 76, 297–307.",
)
LAMBERT = Reference(
    "Lambert 1992",
    "Lambert, D. (1992). Zero-inflated Poisson regression, with an application to defects in manufacturing."
    " Technometrics, 34, 1–14.",
)
MULLAHY = Reference(
    "Mullahy 1986",
    "Mullahy, J. (1986). Specification and testing of some modified count data models. Journal of "
    "Econometrics, 33, 341–365.",
)
SCHWARZ = Reference(
    "Schwarz 1978",
    "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics, 6, 461–464.",
)
SELF = Reference(
    "Self & Liang 1987",
    "Self, S. G. & Liang, K.-Y. (1987). Asymptotic properties of maximum likelihood estimators and "
    "likelihood ratio tests under nonstandard conditions. Journal of the American Statistical Association, "
    "82, 605–610.",
)
VIRTANEN = Reference(
    "Virtanen et al. 2020",
    "Virtanen, P. et al. (2020). SciPy 1.0: fundamental algorithms for scientific computing in Python. "
    "Nature Methods, 17, 261–272.",
)
WEDDERBURN = Reference(
    "Wedderburn 1974",
    "Wedderburn, R. W. M. (1974). Quasi-likelihood functions, generalized linear models, and the "
    "Gauss–Newton method. Biometrika, 61, 439–447.",
)
