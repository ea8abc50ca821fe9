# Stereolabs ZED, wrapper 5.1 or later. Set `video.publish_left_right: true` in the driver.
optical_frame: zed_left_camera_frame_optical
topics:
  left: /zed/zed_node/left/color/rect/image
  right: /zed/zed_node/right/color/rect/image
  left_info: /zed/zed_node/left/color/rect/camera_info
  right_info: /zed/zed_node/right/color/rect/camera_info
