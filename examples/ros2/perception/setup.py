from setuptools import setup

setup(
    name="perception",
    version="1.0.0",
    packages=["perception"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/perception"]),
        ("share/perception", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "detector = perception.detector:main",
            "detector_health = perception.health:main",
        ]
    },
)
