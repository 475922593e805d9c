# One image serves as scheduler, worker and job:  docker build --tag cosmic-calipers .
FROM python:3.11-slim
COPY pyproject.toml requirements.txt README.md LICENSE /source/
COPY ccal /source/ccal
RUN pip install --no-cache-dir --constraint /source/requirements.txt '/source[dynesty,s3]' \
    && rm -r /source \
    && useradd --create-home --uid 1000 ccal
USER 1000
WORKDIR /home/ccal
# A worker has one thread, and should keep freed memory for its next task.
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MALLOC_TRIM_THRESHOLD_=67108864 MALLOC_MMAP_THRESHOLD_=16777216
CMD ["ccal", "--help"]
