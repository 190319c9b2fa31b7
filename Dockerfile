FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements requirements
RUN pip install --no-cache-dir --require-hashes -r requirements/build.txt \
    && python -m venv --without-pip /opt/stanchion \
    && uv pip install --python /opt/stanchion --no-cache --compile-bytecode --require-hashes -r requirements/run.txt
COPY . .
RUN hatchling build --target wheel \
    && uv pip install --python /opt/stanchion --no-cache --compile-bytecode --no-deps dist/*.whl

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --home-dir /tmp stanchion \
    && install -d -o stanchion -g stanchion /var/lib/stanchion
COPY --from=build /opt/stanchion /opt/stanchion
ENV PATH=/opt/stanchion/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 8080 8081
ENTRYPOINT ["stanchion"]
CMD ["serve", "-c", "/etc/stanchion/config/stanchion.yaml"]
