# A USB camera that sends both raw views in one frame, read by usb_cam.
# Add `left_calibration:=` and `right_calibration:=`, the files from camera_calibration.
optical_frame: default_cam
topics:
  left: /image_raw
parameters:
  side_by_side: true
  rectify: true
