"""The mathematics: arrays and frames in, frozen dataclasses out."""
