FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package kuberein

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /src/target/release/kuberein /usr/bin/kuberein
ENTRYPOINT ["/usr/bin/kuberein"]
