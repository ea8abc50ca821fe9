# Intel RealSense D400, infrared pair. Start the driver with:
#   ros2 launch realsense2_camera rs_launch.py enable_infra1:=true enable_infra2:=true
optical_frame: camera_infra1_optical_frame
topics:
  left: /camera/camera/infra1/image_rect_raw
  right: /camera/camera/infra2/image_rect_raw
  left_info: /camera/camera/infra1/camera_info
  right_info: /camera/camera/infra2/camera_info
