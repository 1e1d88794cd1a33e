<?xml version="1.0"?>
<package format="3">
  <name>hello_torch</name>
  <version>0.1.0</version>
  <description>A small program that links a libtorch built by farm.</description>
  <maintainer email="you@example.com">Your name</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>cmake</buildtool_depend>

  <export>
    <build_type>cmake</build_type>
  </export>
</package>
