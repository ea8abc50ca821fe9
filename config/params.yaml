# A starting point for your own parameter file. docs/node.md lists every parameter.
/**:
  ros__parameters:
    model_variant: fast
    max_disparity: 192
    device: auto
    # Half the bytes on points2, in a layout that RViz, PCL and Nav2 all read.
    avoid_point_cloud_padding: true
    # For `scan`: a level frame at or below the left camera, and the camera's pose over the floor.
    # scan_frame: camera_footprint
    # camera_height: 0.30
    # camera_pitch: 0.0
    # camera_roll: 0.0
