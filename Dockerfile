FROM rust:1.95-trixie AS build
RUN rustup component add llvm-tools && apt-get update && apt-get install --yes --no-install-recommends python3
WORKDIR /src
COPY . .
RUN .ci/build target release

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /src/target/release/kuberein /usr/bin/kuberein
ENTRYPOINT ["/usr/bin/kuberein"]
