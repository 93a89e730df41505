"""Makes the judge's weights from generated pictures: `python -m training`."""
