"""The layers that read sensors. Those for pictures are in `nn/pictures.py`."""
