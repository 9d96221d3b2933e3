"""Sentences, number formats, figures and rendering. It computes no statistics."""
