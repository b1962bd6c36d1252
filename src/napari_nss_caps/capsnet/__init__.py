"""Fully CapsNet: routing, capsule layers, models, training and evaluation."""
