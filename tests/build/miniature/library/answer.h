#pragma once
extern "C" int answer();
