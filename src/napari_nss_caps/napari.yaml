name: napari-nss-caps
display_name: NSS Caps
visibility: public
categories: ["Image Processing", "Measurement", "Segmentation", "IO"]
contributions:
  commands:
    - id: napari-nss-caps.read
      title: Open VOC data or a range scene
      python_name: napari_nss_caps.plugin.readers:get_reader
    - id: napari-nss-caps.save_labels
      title: Save labels as a palette PNG
      python_name: napari_nss_caps.plugin.writers:save_labels
    - id: napari-nss-caps.save_voc
      title: Save a photograph and its labels to a VOC folder
      python_name: napari_nss_caps.plugin.writers:save_voc
    - id: napari-nss-caps.save_depth_tiff
      title: Save depth as float TIFF
      python_name: napari_nss_caps.plugin.writers:save_depth_tiff
    - id: napari-nss-caps.save_depth_png
      title: Save depth as 16-bit PNG
      python_name: napari_nss_caps.plugin.writers:save_depth_png
    - id: napari-nss-caps.save_point_cloud
      title: Save depth as a point cloud
      python_name: napari_nss_caps.plugin.writers:save_point_cloud

  readers:
    - command: napari-nss-caps.read
      accepts_directories: true
      # npe2 lower-cases patterns but not file names, so ? stands for each capital.
      filename_patterns:
        - "*.xml"
        - "*.mat"
        - "*.pfm"
        # VOC's ids, its split lists, and masks by name
        - "20[01][0-9]_[0-9][0-9][0-9][0-9][0-9][0-9].jpg"
        - "20[01][0-9]_[0-9][0-9][0-9][0-9][0-9][0-9].png"
        - "20[01][0-9]_[0-9][0-9][0-9][0-9][0-9][0-9].npy"
        - "00[0-9][0-9][0-9][0-9].png"
        - "*train.txt"
        - "*val.txt"
        - "*test.txt"
        - "default.txt"
        - "*_labels.png"
        # LIVE Color+3D, Middlebury and ETH3D, Make3D
        - "[lr]?mage[0-9]*.png"
        - "[lr]?ange[0-9]*.png"
        - "im[01].png"
        - "img-*.jpg"
        # Plain pairs
        - "*_depth.png"
        - "*_depth.tif"
        - "*_depth.tiff"
        - "*_depth.npy"
        - "*_range.png"
        - "*_range.tif"
        - "*_range.tiff"
        - "*_range.npy"

  # Where no writer is chosen, npe2 uses the one that takes the fewest types of layer. Each of these
  # takes more than napari's own, so that installing the plugin changes no script's output.
  writers:
    - command: napari-nss-caps.save_labels
      display_name: labels as palette PNG
      layer_types: ["labels+", "image*", "shapes*"]
      filename_extensions: [".png"]
    - command: napari-nss-caps.save_voc
      display_name: VOC folder
      layer_types: ["image+", "labels+", "shapes*", "points*", "vectors*", "surface*", "tracks*"]
      filename_extensions: []
    - command: napari-nss-caps.save_depth_tiff
      display_name: depth as float TIFF
      layer_types: ["image+", "shapes*"]
      filename_extensions: [".tif", ".tiff"]
    - command: napari-nss-caps.save_depth_png
      display_name: depth as 16-bit PNG
      layer_types: ["image+", "shapes*"]
      filename_extensions: [".png"]
    - command: napari-nss-caps.save_point_cloud
      display_name: point cloud
      layer_types: ["image+", "shapes*"]
      filename_extensions: [".ply"]
