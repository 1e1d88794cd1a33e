# The same program without CMake:  make PKG_CONFIG_PATH=/absolute/path/to/libtorch/lib/pkgconfig
pkg_config = $(shell PKG_CONFIG_PATH="$(PKG_CONFIG_PATH)" pkg-config $(1) torch)

hello_torch: main.cpp
	$(CXX) $(CXXFLAGS) $(call pkg_config,--cflags) $< -o $@ $(LDFLAGS) $(call pkg_config,--libs)
