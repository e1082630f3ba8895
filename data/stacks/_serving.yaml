extends: _common
kind: serving
