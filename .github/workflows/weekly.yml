# Checks each JetPack's default build, with NVIDIA's real images and upstream's tags.
name: weekly

on:
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.target }} on JetPack ${{ matrix.jetpack }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:  # Every JetPack platform, and every board's default.
          - {target: xavier, jetpack: "4.4"}
          - {target: nano, jetpack: "4.6"}
          - {target: tx2, jetpack: "4.6"}
          - {target: orin, jetpack: "5.0"}
          - {target: xavier, jetpack: "5.1"}
          - {target: orin, jetpack: "6.0"}
          - {target: orin, jetpack: "6.1"}
          - {target: thor, jetpack: "7.0"}
          - {target: thor, jetpack: "7.2"}
    env:
      FARM_STORE: ${{ github.workspace }}/store
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - name: Make room for CUDA and the source
        run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet /opt/hostedtoolcache
      - uses: ./.github/actions/farm
      - name: Check
        env:
          TARGET: ${{ matrix.target }}
          JETPACK: ${{ matrix.jetpack }}
        run: |
          eval "$(scripts/engine)"
          farm build --target "$TARGET" --jetpack "$JETPACK" --check --with torchvision --with torchaudio
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: log-${{ matrix.target }}-${{ matrix.jetpack }}
          path: store/logs/
