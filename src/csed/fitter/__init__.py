"""Joins a model, a likelihood and a method."""

from csed.fitter.fitter import Fitter

__all__ = ["Fitter"]
