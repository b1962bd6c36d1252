"""Depth from one photograph: models, training and evaluation."""
