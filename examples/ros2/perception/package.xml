<?xml version="1.0"?>
<package format="3">
  <name>perception</name>
  <version>1.0.0</version>
  <description>A node that runs a PyTorch model on a camera's images.</description>
  <maintainer email="you@example.com">Your name</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
