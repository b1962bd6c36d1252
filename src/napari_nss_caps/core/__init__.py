"""What every part shares: array intake, devices, errors, limits, backbones and model files."""
