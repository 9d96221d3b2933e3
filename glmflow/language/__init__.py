"""R's formulas and expressions: grammar, evaluator, terms."""
