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
    - id: napari-nss-caps.pyramid
      title: Pyramid and DNT
      python_name: napari_nss_caps.plugin.widgets.pyramid:PyramidWidget
    - id: napari-nss-caps.statistics
      title: Statistics
      python_name: napari_nss_caps.plugin.widgets.statistics:StatisticsWidget
    - id: napari-nss-caps.regions
      title: Compare regions
      python_name: napari_nss_caps.plugin.widgets.regions:RegionsWidget
    - id: napari-nss-caps.depth
      title: Depth
      python_name: napari_nss_caps.plugin.widgets.depth:DepthWidget
    - id: napari-nss-caps.segmentation
      title: Segmentation
      python_name: napari_nss_caps.plugin.widgets.segmentation:SegmentationWidget
    - id: napari-nss-caps.teach
      title: Teach
      python_name: napari_nss_caps.plugin.widgets.teach:TeachWidget
    - id: napari-nss-caps.browse
      title: Browse
      python_name: napari_nss_caps.plugin.widgets.browse:BrowseWidget
    - id: napari-nss-caps.motorcycle
      title: Open the motorcycle sample
      python_name: napari_nss_caps.plugin.samples:motorcycle
    - id: napari-nss-caps.astronaut
      title: Open the astronaut sample
      python_name: napari_nss_caps.plugin.samples:astronaut
    - id: napari-nss-caps.cat
      title: Open the cat sample
      python_name: napari_nss_caps.plugin.samples:cat
    - id: napari-nss-caps.coffee
      title: Open the coffee sample
      python_name: napari_nss_caps.plugin.samples:coffee

  widgets:
    - command: napari-nss-caps.pyramid
      display_name: Pyramid and DNT
      tabify: true
    - command: napari-nss-caps.statistics
      display_name: Statistics
      tabify: true
    - command: napari-nss-caps.regions
      display_name: Compare regions
      tabify: true
    - command: napari-nss-caps.depth
      display_name: Depth
      tabify: true
    - command: napari-nss-caps.segmentation
      display_name: Segmentation
      tabify: true
    - command: napari-nss-caps.teach
      display_name: Teach
      tabify: true
    - command: napari-nss-caps.browse
      display_name: Browse
      tabify: true

  menus:
    napari/layers/filter:
      - command: napari-nss-caps.pyramid
    napari/layers/measure:
      - command: napari-nss-caps.statistics
      - command: napari-nss-caps.regions
      - command: napari-nss-caps.depth
    napari/layers/segment:
      - command: napari-nss-caps.segmentation
      - command: napari-nss-caps.teach
    napari/layers/data:
      - command: napari-nss-caps.browse

  sample_data:
    - command: napari-nss-caps.motorcycle
      key: motorcycle
      display_name: Motorcycle, with true range
    - command: napari-nss-caps.astronaut
      key: astronaut
      display_name: Astronaut
    - command: napari-nss-caps.cat
      key: cat
      display_name: Cat
    - command: napari-nss-caps.coffee
      key: coffee
      display_name: Coffee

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
