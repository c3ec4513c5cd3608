name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  # Each architecture is built on a machine of its own, because emulation would take hours.
  build:
    needs: ci
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: cargo build --locked --release --package kuberein
      - name: Check that the tag is the version
        run: test "$(target/release/kuberein --version)" = "kuberein ${GITHUB_REF_NAME#v}"
      - run: .ci/dist target/release/kuberein dist "ghcr.io/${GITHUB_REPOSITORY,,}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist
      - name: Push this architecture's image
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          # The image gets the very binary that is in the archive.
          install -D target/release/kuberein "$RUNNER_TEMP/build/src/target/release/kuberein"
          docker build --build-context "build=$RUNNER_TEMP/build" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
          docker run --rm "$image" --version
          docker push "$image"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: built}
      - name: Join the images
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          # A new package can be private, and clusters pull without signing in.
          docker logout ghcr.io
          docker buildx imagetools inspect "$image"
      - name: Publish the files
        run: |
          mv built/arm64/*.tar.gz built/amd64
          (cd built/amd64 && rm SHA256SUMS && sha256sum -- *.tar.gz *.tgz *.yaml > SHA256SUMS)
          notes="[What has changed, and how to upgrade]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)"
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "Kuberein ${GITHUB_REF_NAME#v}" --notes "$notes" built/amd64/*
