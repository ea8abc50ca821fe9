# Stereolabs ZED, wrapper 5.0 or earlier.
optical_frame: zed_left_camera_optical_frame
topics:
  left: /zed/zed_node/left/image_rect_color
  right: /zed/zed_node/right/image_rect_color
  left_info: /zed/zed_node/left/camera_info
  right_info: /zed/zed_node/right/camera_info
