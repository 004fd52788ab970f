"""Figures, and their way into TensorBoard."""
