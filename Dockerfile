FROM python:3.12-slim

# `local` adds PyTorch, for workers that load models or train.
ARG EXTRAS=files,s3
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[$EXTRAS]" \
    && useradd --create-home --uid 1000 apter \
    && install -d -o apter -g apter /data /secrets /models

USER apter
WORKDIR /data
ENV APTER_DATA_DIR=/data HF_HOME=/models/hub APTER_MODEL_FOLDERS=/models APTER_JSON_LOGS=true
EXPOSE 8000
CMD ["apter", "serve", "--host", "0.0.0.0"]
