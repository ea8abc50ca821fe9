cmake_minimum_required(VERSION 3.20)
project(acvnet_ros)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(acvnet_ros msg/Stats.msg DEPENDENCIES std_msgs)

# ament_python_install_package would clash with the generated messages' package of the same name.
ament_get_python_install_dir(python)
install(DIRECTORY acvnet_ros/ DESTINATION ${python}/acvnet_ros
  PATTERN __pycache__ EXCLUDE PATTERN config EXCLUDE)
install(DIRECTORY config DESTINATION ${python}/acvnet_ros)
install(DIRECTORY launch config DESTINATION share/acvnet_ros PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/stereo_node scripts/acvnet DESTINATION lib/acvnet_ros)
install(PROGRAMS scripts/acvnet DESTINATION bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
