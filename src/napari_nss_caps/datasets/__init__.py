"""Reading and writing photographs, range scenes and VOC data."""
