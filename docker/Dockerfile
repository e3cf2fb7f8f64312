# From the repository's root: docker build -f docker/Dockerfile -t graphfold .
FROM node:22-bookworm-slim AS base
# The embedded database links against it.
RUN apt-get update -q && apt-get install -qy --no-install-recommends libssl3 && rm -rf /var/lib/apt/lists

FROM base AS built
WORKDIR /graphfold
COPY . .
RUN npm ci

FROM built AS pruned
RUN npm prune --omit=dev --ignore-scripts

FROM base
COPY --from=pruned /graphfold /graphfold
RUN install -d -o node /data
USER node
WORKDIR /data
ENTRYPOINT ["node", "/graphfold/dist/bin/graphfold.js"]
