"""A model's effects as the report has them: the frames' records, and the facts behind each sentence."""
