paths:
  .github/workflows/*.yml:
    ignore:
      # actionlint 1.7.12 does not know `$/`. The tests lint a copy that has `./` in its place.
      - specifying action "\$/.+" in invalid format
