# Luxonis OAK, depthai-ros 2. Set these to true in the driver:
#   stereo.i_publish_synced_rect_pair, stereo.i_reverse_stereo_socket_order
optical_frame: oak_left_camera_optical_frame
topics:
  left: /oak/left/image_rect
  right: /oak/right/image_rect
  left_info: /oak/left/camera_info
  right_info: /oak/right/camera_info
