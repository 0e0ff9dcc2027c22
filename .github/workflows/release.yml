# Releases the version that Cargo.toml names. docs/releases.md has the steps.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

defaults:
  run:
    shell: bash

env:
  REGISTRY: ${{ vars.CONTAINER_REGISTRY }}

jobs:
  check:
    name: Check
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      image: ${{ steps.name.outputs.image }}
    steps:
      - id: name
        name: Name the runner image
        run: echo "image=${REGISTRY:?set the variable CONTAINER_REGISTRY}/${GITHUB_REPOSITORY,,}/runner" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/test-host
      - run: .ci/run
      - run: cargo xtask dist --check

  image:
    name: Build the runner image for ${{ matrix.architecture }}
    needs: check
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write # to push the image
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: amd64 }
          - { runner: ubuntu-24.04-arm, architecture: arm64 }
    env:
      TAG: ${{ needs.check.outputs.image }}:${{ github.sha }}-${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo run --locked --package xtask-release -- image "$TAG"
      - name: Start each agent
        run: for agent in claude codex gemini opencode; do docker run --rm --env HOME=/tmp "$TAG" "$agent" --version; done
      - run: docker login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$GH_TOKEN"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: docker push "$TAG"

  index:
    name: Join the runner images
    needs: [check, image]
    runs-on: ubuntu-24.04
    permissions:
      packages: write # to push the index
    env:
      GH_TOKEN: ${{ github.token }}
      IMAGE: ${{ needs.check.outputs.image }}
    outputs:
      pinned: ${{ steps.join.outputs.pinned }}
    steps:
      - run: docker login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$GH_TOKEN"
      - id: join
        run: |
          docker buildx imagetools create --tag "$IMAGE:$GITHUB_SHA" "$IMAGE:$GITHUB_SHA"-{amd64,arm64}
          digest=$(docker buildx imagetools inspect --format '{{json .Manifest}}' "$IMAGE:$GITHUB_SHA" | jq -er .digest)
          echo "pinned=$IMAGE@$digest" >> "$GITHUB_OUTPUT"

  guest:
    name: Build the guest for ${{ matrix.architecture }}
    needs: check
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: x86_64 }
          - { runner: ubuntu-24.04-arm, architecture: aarch64 }
    env:
      DIST_TARGET: ${{ matrix.architecture }}-unknown-linux-musl
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup target add "$DIST_TARGET"
      - run: cargo build --locked --release --package asdlc-guest --target "$DIST_TARGET"
      - run: install -D "target/$DIST_TARGET/release/asdlc-guest" "target/guests/asdlc-guest-${DIST_TARGET%%-*}"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: guest-${{ matrix.architecture }}
          path: target/guests/
          if-no-files-found: error

  build:
    name: Build ${{ matrix.target }}
    needs: [index, guest]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      ASDLC_RELEASED_GUESTS: target/guests
      ASDLC_RELEASED_RUNNER: ${{ needs.index.outputs.pinned }}
      DIST_TARGET: ${{ matrix.target }}
      RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: guest-*
          merge-multiple: true
          path: target/guests
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup target add "$DIST_TARGET"
      - run: cargo install --locked --path . --target "$DIST_TARGET" --root target/installed
      - run: target/installed/bin/asdlc --version
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.target }}
          path: target/installed/bin/
          if-no-files-found: error

  publish:
    name: Publish
    needs: [check, index, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to push the tags and make the release
      packages: write # to give the image its version
    env:
      GH_TOKEN: ${{ github.token }}
      IMAGE: ${{ needs.check.outputs.image }}
      PINNED: ${{ needs.index.outputs.pinned }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: "{x86_64,aarch64}-*"
          path: target/built
      - run: cargo xtask dist --built target/built
      - run: gh auth setup-git
      - run: cargo xtask release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: docker login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$GH_TOKEN"
      - name: Give the image its version, for mirrors
        run: |
          package=$(cargo pkgid --package asdlc)
          docker buildx imagetools create --tag "$IMAGE:${package##*[#@]}" "$PINNED"
