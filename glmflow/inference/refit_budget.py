from glmflow.inference.refitting import by_likelihood as by_likelihood
