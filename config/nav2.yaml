# Merge these into your Nav2 parameters. docs/nav2.md explains them.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [stereo_layer, inflation_layer]
      stereo_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # 16 voxels span -0.2 to 2.2 m. The floor and the camera must both lie inside, or nothing clears.
        origin_z: -0.2
        z_resolution: 0.15
        z_voxels: 16
        mark_threshold: 0
        max_obstacle_height: 2.0
        # One topic twice: heights are filtered before clearing, and the floor must clear but not mark.
        observation_sources: marking clearing
        marking:
          topic: /obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.05
          max_obstacle_height: 2.0  # a source's own default, 0, discards everything
          obstacle_max_range: 2.5  # keep it below the node's obstacle_range
          expected_update_rate: 0.5  # a period, in seconds
        clearing:
          topic: /obstacles
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.2
          max_obstacle_height: 2.0
          raytrace_max_range: 3.0
          expected_update_rate: 0.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# For Jazzy and later. On Humble, `points` is a flat list and `max_points: 1` replaces `min_points`.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    source_timeout: 0.5  # the node falls silent when it cannot see
    polygons: [stop_zone]
    stop_zone:
      type: polygon
      # Fit this to your robot. It must reach beyond the camera's nearest depth.
      points: "[[0.7, 0.3], [0.7, -0.3], [0.0, -0.3], [0.0, 0.3]]"
      action_type: stop
      min_points: 2  # a small object is only a few voxels
    observation_sources: [stereo]
    stereo:
      type: pointcloud
      topic: /obstacles
      min_height: 0.05
      max_height: 2.0
