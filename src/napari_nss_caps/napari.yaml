name: napari-nss-caps
display_name: NSS Caps
visibility: public
categories: ["Image Processing", "Measurement", "Segmentation", "IO"]
contributions:
  commands: []
