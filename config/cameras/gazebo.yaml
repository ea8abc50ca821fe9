# Two Gazebo cameras with <topic>stereo/left/image</topic> and <topic>stereo/right/image</topic>,
# bridged under the same names. Gazebo states no baseline, so add `baseline:=` in metres.
optical_frame: left_camera_optical_frame
topics:
  left: /stereo/left/image
  right: /stereo/right/image
  left_info: /stereo/left/camera_info
  right_info: /stereo/right/camera_info
parameters:
  use_sim_time: true
