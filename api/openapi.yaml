openapi: 3.0.3
info:
  title: Larder
  version: "1"
  description: |
    A content-addressed artifact cache for GitOps.

    A token travels as `Authorization: Bearer`, or as the basic-auth password. Every error but a failed batch is an
    RFC 9457 problem document with a stable `code`. Lists are paged: pass a page's `next` as `cursor` until it is absent.
    Later versions may add fields and enumeration values, so a client should pass over those it does not know.
  license: {name: Apache-2.0}
security: [{bearer: []}, {basic: []}, {}]

paths:
  /v1/ensure:
    post:
      operationId: ensure
      summary: Make sure that every artifact of a batch is held
      parameters:
        - name: wait
          in: query
          description: How long to wait before answering 202, such as `30s`. Without it, until the batch ends.
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/EnsureRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        "202":
          description: The batch is still running.
          headers: {Location: {required: true, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
        "422": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/plan:
    post:
      operationId: plan
      summary: Say what a batch would change
      description: It asks no origin, and moves no set.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/EnsureRequest"}}}
      responses:
        "200":
          description: What would become of the set.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/batches:
    get:
      operationId: listBatches
      summary: The batches of the last week, the latest first
      parameters:
        - {name: failed, in: query, description: Only those that failed., schema: {type: boolean}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of batches, without their artifacts.
          content: {application/json: {schema: {$ref: "#/components/schemas/BatchPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/batches/{id}:
    get:
      operationId: getBatch
      summary: A batch, with the bytes done so far
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - name: wait
          in: query
          description: How long to wait for a running batch to end, such as `1s`. Without it, not at all.
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/blobs:
    get:
      operationId: listBlobs
      summary: The blobs. Listing holds none of them.
      parameters:
        - {name: order, in: query, schema: {type: string, enum: [newest, largest], default: newest}}
        - {name: faulty, in: query, description: Only those that are lost or damaged., schema: {type: boolean}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of blobs.
          content: {application/json: {schema: {$ref: "#/components/schemas/BlobPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/blobs/{sha256}:
    parameters: [{$ref: "#/components/parameters/sha256"}]
    get:
      operationId: getBlob
      summary: Download a blob
      responses: &download
        "200": {$ref: "#/components/responses/Bytes"}
        "206": {$ref: "#/components/responses/Bytes"}
        "304": {description: The `If-None-Match` header names this blob.}
        "416": {description: The range lies outside the blob.}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headBlob
      summary: Ask whether a blob is held
      responses: &headers
        default: {description: The status and headers that GET would give.}
    put:
      operationId: putBlob
      summary: Upload a blob
      description: An upload is never collected. One that hashes otherwise gets 422 and is not stored.
      parameters:
        - {name: filename, in: query, description: What to call the blob where an artifact names only its hash., schema: {type: string}}
        - {name: collectable, in: query, description: "Lets the blob be collected like a download, because its sender can make it again.", schema: {type: boolean}}
      requestBody:
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: The blob is held.
          content: {application/json: {schema: {$ref: "#/components/schemas/Blob"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteBlob
      summary: Remove a blob, even an upload
      description: A blob in a kept revision, or within its grace period, gets 409.
      responses:
        "200":
          description: The blob is gone.
          content: {application/json: {schema: {$ref: "#/components/schemas/Blob"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/blobs/{sha256}/{filename}:
    parameters: [{$ref: "#/components/parameters/sha256"}, {$ref: "#/components/parameters/filename"}]
    get: {operationId: getNamedBlob, summary: Download a blob under a file name, responses: *download}
    head: {operationId: headNamedBlob, summary: Ask whether a blob is held, responses: *headers}
  /d/{signature}/{sha256}/{filename}:
    parameters:
      - {name: signature, in: path, required: true, schema: {type: string}}
      - {$ref: "#/components/parameters/sha256"}
      - {$ref: "#/components/parameters/filename"}
    get: {operationId: getLink, summary: Download a blob by its signed link, security: [], responses: *download}
    head: {operationId: headLink, summary: Ask whether a link's blob is held, security: [], responses: *headers}

  /v1/sets:
    get:
      operationId: listSets
      summary: The sets, by name
      parameters:
        - {name: prefix, in: query, description: Only sets whose name begins so., schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of sets, each at its current revision.
          content: {application/json: {schema: {$ref: "#/components/schemas/SetPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}:
    parameters: [{$ref: "#/components/parameters/set"}]
    get:
      operationId: getSet
      summary: A set's artifacts
      parameters: [{$ref: "#/components/parameters/revision"}]
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSet
      summary: Delete a set with all its revisions
      responses:
        "204": {description: The set is gone. Its blobs stay until they are collected.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}/revisions:
    parameters: [{$ref: "#/components/parameters/set"}]
    get:
      operationId: listRevisions
      summary: A set's kept revisions, newest first
      parameters: [{$ref: "#/components/parameters/cursor"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of revisions.
          content: {application/json: {schema: {$ref: "#/components/schemas/RevisionPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}/rollback:
    parameters: [{$ref: "#/components/parameters/set"}]
    post:
      operationId: rollBackSet
      summary: Give a set the list of an earlier revision, as a new revision
      parameters:
        - {name: revision, in: query, description: "Default: the one before the current one.", schema: {type: integer, minimum: 1}}
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}/export:
    parameters: [{$ref: "#/components/parameters/set"}]
    get:
      operationId: exportSet
      summary: A set and its blobs as one tar
      parameters: [{$ref: "#/components/parameters/revision"}]
      responses:
        "200":
          description: The tar. The connection is cut if a blob turns out to be damaged.
          content: {application/x-tar: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/import:
    post:
      operationId: importSet
      summary: Take in an export, verifying every blob, and move its set
      parameters:
        - {name: set, in: query, description: "Default: the name that it was exported under.", schema: {type: string}}
      requestBody:
        required: true
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}/files/{name}:
    parameters:
      - {$ref: "#/components/parameters/set"}
      - {name: name, in: path, required: true, schema: {type: string}}
    get: {operationId: getSetFile, summary: Download the blob that a name has now, responses: *download}
    head: {operationId: headSetFile, summary: Ask which blob a name has now, responses: *headers}

  /v1/sets/{set}/helm/index.yaml:
    parameters: [{$ref: "#/components/parameters/set"}]
    get:
      operationId: getSetIndex
      summary: A Helm repository of just the charts that a set holds
      responses: &index
        "200":
          description: The index as JSON, which helm reads as it does YAML. It is gzipped on request.
          headers: {ETag: {required: true, schema: {type: string}}}
          content: {application/json: {schema: {type: object}}}
        "304": {description: The `If-None-Match` header names this index.}
        default: {$ref: "#/components/responses/Problem"}
    head: {operationId: headSetIndex, summary: Ask for the ETag of a set's index, responses: *headers}
  /v1/sets/{set}/helm/charts/{chart}/{version}/{filename}:
    parameters:
      - {$ref: "#/components/parameters/set"}
      - {$ref: "#/components/parameters/chart"}
      - {$ref: "#/components/parameters/version"}
      - {$ref: "#/components/parameters/filename"}
    get: {operationId: getSetChart, summary: Download a chart of a set, responses: *download}
    head: {operationId: headSetChart, summary: Ask for a chart of a set, responses: *headers}

  /v1/repos:
    get:
      operationId: listRepos
      summary: The chart repositories that have an alias or have been ensured
      parameters:
        - {name: stale, in: query, description: Only those whose origin failed when it was last asked., schema: {type: boolean}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of repositories.
          content: {application/json: {schema: {$ref: "#/components/schemas/RepoPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/repos/{name}:
    parameters: [{$ref: "#/components/parameters/repo"}]
    post:
      operationId: addRepo
      summary: Give a chart repository an alias
      description: The index must be readable. An alias that another repository has gets 409.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RepoRequest"}}}
      responses:
        "200":
          description: The repository.
          content: {application/json: {schema: {$ref: "#/components/schemas/Repo"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeRepo
      summary: Remove an alias or, given an id, a repository with all its aliases
      responses:
        "204": {description: It is gone. The charts that sets hold stay.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/registry/tags:
    get:
      operationId: getRegistryTags
      summary: The tags that a chart has now in an OCI registry
      parameters:
        - &registry {name: repo, in: query, required: true, description: "An oci:// URL.", schema: {type: string}}
        - &registryChart {name: chart, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The tags, with `_` read as `+`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tags"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/registry/chart:
    get:
      operationId: getRegistryChart
      summary: The archive that a version of a chart has now in an OCI registry
      parameters: [*registry, *registryChart, {name: version, in: query, required: true, schema: {type: string}}]
      responses:
        "200":
          description: Its hash and size. Nothing is downloaded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Blob"}}}
        default: {$ref: "#/components/responses/Problem"}
  /helm/{name}/index.yaml:
    parameters: [{$ref: "#/components/parameters/repo"}]
    get: {operationId: getIndex, summary: A mirrored chart repository, responses: *index}
    head: {operationId: headIndex, summary: Ask for the ETag of a mirrored index, responses: *headers}
  /helm/{name}/charts/{chart}/{version}/{filename}:
    description: A file name that ends in `.prov` asks for the chart's provenance file.
    parameters:
      - {$ref: "#/components/parameters/repo"}
      - {$ref: "#/components/parameters/chart"}
      - {$ref: "#/components/parameters/version"}
      - {$ref: "#/components/parameters/filename"}
    get: {operationId: getChart, summary: "Download a chart, fetching and verifying it on first use", responses: *download}
    head: {operationId: headChart, summary: Ask for a chart, responses: *headers}

  /v1/tokens:
    get:
      operationId: listTokens
      summary: The tokens, by name
      parameters: [{$ref: "#/components/parameters/cursor"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of tokens, without their secrets.
          content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Create a token
      description: The first token ever created turns authentication on, for good.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "201":
          description: The token, with its secret, which is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{name}:
    delete:
      operationId: revokeToken
      summary: Revoke a token
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      responses:
        "204": {description: Every replica refuses the token within ten seconds.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/gc:
    post:
      operationId: collect
      summary: Collect now
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CollectRequest"}}}
      responses:
        "200":
          description: What went, or would go.
          content: {application/json: {schema: {$ref: "#/components/schemas/Collection"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/check:
    post:
      operationId: check
      summary: Hash a page of what is stored
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CheckRequest"}}}
      responses:
        "200":
          description: What was found on this page.
          content: {application/json: {schema: {$ref: "#/components/schemas/CheckReport"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/drift:
    get:
      operationId: listDrift
      summary: The pinned URLs that no longer serve their hashes, the latest first
      parameters: [{$ref: "#/components/parameters/cursor"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of them.
          content: {application/json: {schema: {$ref: "#/components/schemas/DriftPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: getStatus
      summary: Totals, recent usage, and the downloads under way
      responses:
        "200":
          description: What the cache holds.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources:
    get:
      operationId: getSource
      summary: What a URL has been seen to serve
      parameters:
        - {name: url, in: query, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The source, with a page of its history.
          content: {application/json: {schema: {$ref: "#/components/schemas/Source"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/why:
    get:
      operationId: why
      summary: Who uses a blob or a URL, and where it has been seen
      description: Give `sha256` or `url`. Asking holds nothing. Something never heard of gets 404.
      parameters:
        - {name: sha256, in: query, schema: {type: string}}
        - {name: url, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer, with a page of each of its lists.
          content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: getOverview
      summary: The web page
      responses: &web
        "200": {description: "A page for people, or a part of one. What it holds may change in any version."}
        default: {description: A page that says what went wrong.}
  /ui/{page}:
    parameters: [{name: page, in: path, required: true, schema: {type: string}}]
    get: {operationId: getPage, summary: What the web page links to, responses: *web}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is up
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the catalog and the store answer
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This document
      responses:
        "200": {description: This document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic}

  parameters:
    sha256: {name: sha256, in: path, required: true, schema: {type: string}}
    filename: {name: filename, in: path, required: true, schema: {type: string}}
    set: {name: set, in: path, required: true, description: One percent-encoded segment., schema: {type: string}}
    revision: {name: revision, in: query, description: "Default: the current one.", schema: {type: integer, minimum: 1}}
    repo: {name: name, in: path, required: true, description: A repository's alias or id., schema: {type: string}}
    chart: {name: chart, in: path, required: true, schema: {type: string}}
    version: {name: version, in: path, required: true, schema: {type: string}}
    cursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  responses:
    Batch:
      description: The batch, with one result for each artifact, in request order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
    Set:
      description: One revision of a set.
      content: {application/json: {schema: {$ref: "#/components/schemas/Set"}}}
    Bytes:
      description: The blob, or the range asked for. The connection is cut if the bytes turn out to be damaged.
      headers: {ETag: {required: true, description: The quoted hash., schema: {type: string}}}
      content: {application/octet-stream: {schema: {type: string, format: binary}}}
    Text:
      description: Plain text.
      content: {text/plain: {schema: {type: string}}}
    Problem:
      description: What went wrong. A 503 means that no batch was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    EnsureRequest:
      description: asks for a batch of artifacts.
      type: object
      required: [artifacts]
      properties:
        set: {type: string, description: "names the set that becomes exactly this list, if every artifact succeeds."}
        dry_run: {type: boolean, description: "fetches and verifies, but moves no set."}
        verify_urls: {type: boolean, x-go-name: VerifyURLs, description: downloads a held artifact until its URL has once been seen to serve its hash.}
        allow_stale: {type: boolean, description: answers an unpinned URL whose origin fails with the bytes that it last served.}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
    Artifact:
      description: "is one thing asked for: a URL, a hash, or both; or a chart repository; or a chart version."
      type: object
      properties:
        name: {type: string, description: "is unique within a set and safe as one path segment. Left out, it is derived from the URL."}
        url: {type: string}
        mirrors: {type: array, items: {type: string}, description: are tried in order when the URL fails.}
        sha256:
          <<: &digest
            type: string
            pattern: "^[0-9a-f]{64}$"
            x-go-type: digest.Digest
            x-go-type-import: {path: github.com/larder-cache/larder/api/digest}
          pattern: '^([sS][hH][aA]256:)?[0-9a-fA-F]{64}$'
          description: pins the artifact.
        repo: {type: string, description: "is the http(s):// or oci:// URL of a chart repository. Alone, it asks for the index."}
        chart: {type: string}
        version: {type: string, description: is the chart's exact version.}
        accept: {type: string, description: "makes the URL a page, such as that of a package index: it is sent as the Accept header, and HTML and weak ETags will do."}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}, description: "make a `sha256` a rendering, and say what it was made from. `version` is then its chart's."}
        floating: {type: boolean, description: "says that `sha256` is only what the URL was just seen to serve, so that a later change there is not drift."}
        optional: {type: boolean, description: "makes an artifact that is not to be had `skipped` rather than `failed`. A hash mismatch still fails."}

    Batch:
      description: is one ensure request and what became of it.
      type: object
      required: [id, status, artifacts]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/BatchStatus"}
        set: {type: string}
        dry_run: {type: boolean}
        revision: {type: integer, description: is the set's revision after the batch; absent while there is no such set.}
        moved: {type: boolean, description: says that this batch made that revision.}
        error:
          allOf: [{$ref: "#/components/schemas/Failure"}]
          description: is set when the batch failed for a reason that is no artifact's.
          x-go-type-skip-optional-pointer: false
        artifacts: {type: array, items: {$ref: "#/components/schemas/Result"}}
    BatchSummary:
      description: is a batch without its artifacts.
      type: object
      required: [id, status, artifact_count, fetched_count, failed_count, created_at]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/BatchStatus"}
        set: {type: string}
        dry_run: {type: boolean}
        revision: {type: integer}
        moved: {type: boolean}
        artifact_count: {type: integer}
        fetched_count: {type: integer, description: is 0 until the batch ends.}
        failed_count: {type: integer, description: is 0 until the batch ends.}
        cause: {type: string, description: is the first failure of a batch that failed.}
        created_by: {type: string, description: names the token that sent the batch.}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
    BatchPage:
      description: is one page of batches.
      type: object
      required: [batches]
      properties:
        batches: {type: array, items: {$ref: "#/components/schemas/BatchSummary"}}
        next: {type: string}
    BatchStatus:
      description: says how far a batch has come.
      type: string
      enum: [running, completed, failed]
      x-enum-varnames: [BatchRunning, BatchCompleted, BatchFailed]
    Result:
      description: is what became of one artifact.
      type: object
      required: [name, status, warnings]
      properties:
        name: {type: string}
        url: {type: string, description: is shown without user info and with secret-looking query values masked.}
        repo: {type: string}
        location: {type: string, description: "is where redirects led an artifact with `accept`, which its relative links start from."}
        repo_id: {type: string, description: "names the repository's mirror, at /helm/{repo_id}."}
        chart: {type: string}
        version: {type: string}
        status: {$ref: "#/components/schemas/ResultStatus"}
        sha256: *digest
        size: {type: integer, format: int64, description: "is the blob's length, or the length announced while it downloads. Absent means 0, or not yet known."}
        bytes_done: {type: integer, format: int64, description: counts the bytes downloaded so far of a pending artifact.}
        filename: {type: string}
        download_url: {type: string, description: "is absolute, stable from run to run, and needs no other credential. For a repository it is the address to give `helm repo add`, which needs a read token."}
        error:
          allOf: [{$ref: "#/components/schemas/Failure"}]
          description: says why the artifact failed or was skipped.
          x-go-type-skip-optional-pointer: false
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
    ResultStatus:
      description: "says how an artifact was answered: a hit asked no origin, and a revalidated one was told 304."
      type: string
      enum: [pending, hit, revalidated, fetched, failed, skipped]
      x-enum-varnames: [ResultPending, ResultHit, ResultRevalidated, ResultFetched, ResultFailed, ResultSkipped]
    Failure:
      description: says why an artifact or a batch failed.
      type: object
      required: [code, message, retryable]
      properties:
        code: {$ref: "#/components/schemas/Code"}
        message: {type: string}
        retryable: {type: boolean, description: says that the same request may succeed later.}
        url: {type: string, description: "is the one that failed, which may be a mirror."}
        expected: *digest
        actual: *digest
        size: {type: integer, format: int64, description: is the length of the bytes that did not match.}
        hint: {type: string, description: "says what the bytes that did not match look like, if that may explain them."}
        last_matched: {type: string, format: date-time, description: is when this URL was last seen to serve the expected bytes.}
    Warning:
      description: is something that a person should know about an artifact that succeeded.
      type: object
      required: [code, message]
      properties:
        code: {$ref: "#/components/schemas/Code"}
        message: {type: string}
    Code:
      description: is the stable name of a failure, warning or problem.
      type: string
      enum: [hash_mismatch, origin_error, origin_denied, not_cached, too_large, unexpected_html, storage_error, not_found,
        superseded, url_unverified, stale, invalid_request, unauthorized, forbidden, method_not_allowed, conflict, unavailable]
      x-enum-varnames: [CodeHashMismatch, CodeOriginError, CodeOriginDenied, CodeNotCached, CodeTooLarge, CodeUnexpectedHTML,
        CodeStorageError, CodeNotFound, CodeSuperseded, CodeURLUnverified, CodeStale, CodeInvalidRequest, CodeUnauthorized,
        CodeForbidden, CodeMethodNotAllowed, CodeConflict, CodeUnavailable]
    Problem:
      description: is an RFC 9457 problem document.
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {$ref: "#/components/schemas/Code"}
        detail: {type: string}
        request_id: {type: string, description: "is the reply's `X-Request-Id`, which the service's log has too."}
        errors: {type: array, items: {$ref: "#/components/schemas/FieldError"}, description: names every bad field of a malformed request.}
    FieldError:
      description: names one bad field of a request.
      type: object
      required: [pointer, detail]
      properties:
        pointer: {type: string, description: "is a JSON pointer into the request, such as /artifacts/3/url."}
        detail: {type: string}

    Plan:
      description: says what a batch would change.
      type: object
      required: [sets]
      properties:
        sets: {type: array, items: {$ref: "#/components/schemas/SetPlan"}}
    SetPlan:
      description: says what would become of one set. With no set, the name is empty and only a download is a change.
      type: object
      required: [name, changes]
      properties:
        name: {type: string}
        revision: {type: integer, description: is the set's now; absent if there is no such set yet.}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
    Change:
      description: is what becomes of one artifact.
      type: object
      required: [name, action, cached]
      properties:
        name: {type: string}
        url: {type: string}
        action: {$ref: "#/components/schemas/Action"}
        cached: {type: boolean, description: "says that the blob is held or, for an unpinned URL, that what it last served is."}
        from: *digest
        to: *digest
        from_version: {type: string}
        to_version: {type: string}
        size: {type: integer, format: int64}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
    Action:
      description: "names a change. `check` is for an unpinned URL that only its origin can answer for, and alone is no difference."
      type: string
      enum: [add, change, remove, keep, check]
      x-enum-varnames: [ActionAdd, ActionChange, ActionRemove, ActionKeep, ActionCheck]

    Blob:
      description: is bytes, named by their hash.
      type: object
      required: [sha256, size]
      properties:
        sha256: *digest
        size: {type: integer, format: int64}
    BlobDetail:
      description: is what the catalog records of a blob.
      type: object
      required: [sha256, size, kept_by, created_at, used_at, checked_at]
      properties:
        sha256: *digest
        size: {type: integer, format: int64}
        filename: {type: string, description: is the first name that it arrived under.}
        fault: {$ref: "#/components/schemas/Fault"}
        kept_by: {$ref: "#/components/schemas/Keeper"}
        collectable_at: {type: string, format: date-time, description: "is when `--retain` lets go of a blob that only its use keeps."}
        created_at: {type: string, format: date-time}
        used_at: {type: string, format: date-time, description: may lag by an eighth of the grace period.}
        checked_at: {type: string, format: date-time, description: is when its object was last hashed.}
    Keeper:
      description: "says what keeps a blob: a kept revision, being a repository's last good index, being an upload, or only its use."
      type: string
      enum: [set, index, upload, use]
      x-enum-varnames: [KeeperSet, KeeperIndex, KeeperUpload, KeeperUse]
    BlobPage:
      description: is one page of blobs.
      type: object
      required: [blobs]
      properties:
        blobs: {type: array, items: {$ref: "#/components/schemas/BlobDetail"}}
        next: {type: string}
    Set:
      description: is one revision of a named list of artifacts.
      type: object
      required: [name, revision, artifacts]
      properties:
        name: {type: string}
        revision: {type: integer}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: are sorted by name.}
    Entry:
      description: is an artifact as a set holds it.
      type: object
      required: [name, sha256, size, filename, download_url]
      properties:
        name: {type: string}
        url: {type: string}
        repo: {type: string}
        chart: {type: string}
        version: {type: string}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}, description: say what a rendering was made from.}
        sha256: *digest
        size: {type: integer, format: int64}
        filename: {type: string}
        download_url: {type: string}
    Input:
      description: is one thing that a rendering was made from.
      type: object
      required: [name, sha256]
      properties:
        name: {type: string}
        sha256: *digest
    Revision:
      description: sums up one revision of a set.
      type: object
      required: [name, revision, artifact_count, size, created_at]
      properties:
        name: {type: string, description: is the set's name.}
        revision: {type: integer}
        artifact_count: {type: integer}
        size: {type: integer, format: int64}
        created_at: {type: string, format: date-time}
        created_by: {type: string, description: names the token that made the revision.}
    SetPage:
      description: is one page of sets.
      type: object
      required: [sets]
      properties:
        sets: {type: array, items: {$ref: "#/components/schemas/Revision"}}
        next: {type: string}
    RevisionPage:
      description: is one page of a set's history.
      type: object
      required: [revisions]
      properties:
        revisions: {type: array, items: {$ref: "#/components/schemas/Revision"}}
        next: {type: string}

    RepoRequest:
      description: asks for a chart repository to be mirrored.
      type: object
      required: [url]
      properties:
        url: {type: string}
    Repo:
      description: is a mirrored chart repository.
      type: object
      required: [id, url, aliases, mirror_url]
      properties:
        id: {type: string}
        url: {type: string}
        aliases: {type: array, items: {type: string}}
        mirror_url: {type: string, description: is the address to give `helm repo add`.}
        sha256: {<<: *digest, description: is the last good index.}
        fresh_at: {type: string, format: date-time, description: is when the origin last served or confirmed that index.}
        error: {type: string, description: "says why the origin has not since, and so that the index is stale."}
    Tags:
      description: lists the tags of a chart in a registry.
      type: object
      required: [tags]
      properties:
        tags: {type: array, items: {type: string}}
    RepoPage:
      description: is one page of chart repositories.
      type: object
      required: [repos]
      properties:
        repos: {type: array, items: {$ref: "#/components/schemas/Repo"}}
        next: {type: string}

    Role:
      description: says what a token may do. Each may do all that the ones before it may.
      type: string
      enum: [read, fetch, write, admin]
      x-enum-varnames: [RoleRead, RoleFetch, RoleWrite, RoleAdmin]
    TokenRequest:
      description: asks for a new token.
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        prefix: {type: string, description: confines a write token to the sets whose names begin so.}
        expires_in: {type: string, description: "is a duration such as `720h`. Left out, the token lasts until it is revoked."}
    Token:
      description: is a credential with a role.
      type: object
      required: [name, role, created_at]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        prefix: {type: string}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        token: {type: string, description: is the secret. Only the reply that creates it has it.}
    TokenPage:
      description: is one page of tokens.
      type: object
      required: [tokens]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {type: string}

    CollectRequest:
      description: asks for a collection.
      type: object
      properties:
        dry_run: {type: boolean, description: only says what would go.}
        older_than: {type: string, description: "is a duration that replaces `--retain` this once. Nothing replaces the grace period."}
    Collection:
      description: says what a collection took.
      type: object
      required: [blobs, size, leftovers, collected]
      properties:
        dry_run: {type: boolean}
        blobs: {type: integer, format: int64}
        size: {type: integer, format: int64}
        leftovers: {type: integer, format: int64, description: counts the temporary folders and unfinished objects of dead processes.}
        collected: {type: array, items: {$ref: "#/components/schemas/Blob"}, description: names the first thousand blobs.}
    CheckRequest:
      description: asks for what is stored to be hashed.
      type: object
      properties:
        repair: {type: boolean, description: fetches lost and damaged blobs again from the URLs known for them.}
        adopt: {type: boolean, description: "takes in the objects that have no row, as uploads."}
        cursor: {type: string, description: is the `next` of the page before.}
    CheckReport:
      description: says what a check found.
      type: object
      required: [blobs, size, unknown, adopted, findings]
      properties:
        blobs: {type: integer, format: int64, description: counts the blobs checked.}
        size: {type: integer, format: int64}
        unknown: {type: integer, format: int64, description: counts the objects that have no row.}
        adopted: {type: integer, format: int64}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        next: {type: string}
    Finding:
      description: is an object that is not what it should be.
      type: object
      required: [sha256, key, fault, repaired]
      properties:
        sha256: *digest
        key: {type: string}
        fault: {$ref: "#/components/schemas/Fault"}
        repaired: {type: boolean}
        detail: {type: string, description: says why it was not repaired or adopted.}
    Fault:
      description: says what is wrong with an object.
      type: string
      enum: [lost, damaged, unreadable]
      x-enum-varnames: [FaultLost, FaultDamaged, FaultUnreadable]
    Drift:
      description: is a URL that no longer serves the hash that a set pins for it.
      type: object
      required: [url, sha256, state, detail, since, checked_at]
      properties:
        url: {type: string}
        sha256: {<<: *digest, description: is the pinned hash.}
        state: {$ref: "#/components/schemas/DriftState"}
        actual: {<<: *digest, description: is the hash served instead.}
        detail: {type: string}
        since: {type: string, format: date-time}
        checked_at: {type: string, format: date-time}
    DriftState:
      description: says how a URL has drifted.
      type: string
      enum: [changed, gone, unreachable]
      x-enum-varnames: [DriftChanged, DriftGone, DriftUnreachable]
    DriftPage:
      description: is one page of drifted URLs.
      type: object
      required: [drift]
      properties:
        drift: {type: array, items: {$ref: "#/components/schemas/Drift"}}
        next: {type: string}

    Source:
      description: is what a URL has really been seen to serve.
      type: object
      required: [url, sha256, checked_at, history]
      properties:
        url: {type: string}
        sha256: {<<: *digest, description: is what the URL served last.}
        etag: {type: string, x-go-name: ETag}
        filename: {type: string}
        checked_at: {type: string, format: date-time}
        history: {type: array, items: {$ref: "#/components/schemas/Sighting"}, description: "lists each hash once, the last seen first."}
        next: {type: string}
    Sighting:
      description: is one hash that a URL has served.
      type: object
      required: [url, source_id, sha256, size, first_seen, last_seen]
      properties:
        url: {type: string}
        source_id: {type: string, description: tells apart URLs that are masked alike.}
        sha256: *digest
        size: {type: integer, format: int64}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
    Why:
      description: "says who uses a blob or a URL, and where it has been seen."
      type: object
      required: [uses, history, drift]
      properties:
        sha256: {<<: *digest, description: "is the hash asked about, or what the URL served last."}
        url: {type: string, description: is the URL asked about.}
        blob:
          allOf: [{$ref: "#/components/schemas/BlobDetail"}]
          description: is absent unless the catalog has that hash.
          x-go-type-skip-optional-pointer: false
        uses: {type: array, items: {$ref: "#/components/schemas/Use"}, description: come from current revisions first.}
        history: {type: array, items: {$ref: "#/components/schemas/Sighting"}, description: has the last seen first.}
        drift: {type: array, items: {$ref: "#/components/schemas/Drift"}}
        next: {type: string}
    Use:
      description: is an artifact in the kept revisions of a set.
      type: object
      required: [set, name, sha256, revision, current]
      properties:
        set: {type: string}
        name: {type: string}
        url: {type: string}
        sha256: *digest
        revision: {type: integer, description: is the latest that has it.}
        current: {type: boolean, description: says that the set is at that revision.}
    Download:
      description: is a download from an origin that is under way.
      type: object
      required: [url, bytes_done, started_at]
      properties:
        url: {type: string}
        sha256: {<<: *digest, description: is the pinned hash.}
        bytes_done: {type: integer, format: int64}
        size: {type: integer, format: int64, description: is the length announced.}
        started_at: {type: string, format: date-time}
    Usage:
      description: counts what all replicas did in a span of time.
      type: object
      required: [since, hits, fetches, failures, fetched_bytes, saved_bytes, served_bytes]
      properties:
        since: {type: string, format: date-time}
        hits: {type: integer, format: int64, description: counts the artifacts that were `hit` or `revalidated`.}
        fetches: {type: integer, format: int64}
        failures: {type: integer, format: int64}
        fetched_bytes: {type: integer, format: int64}
        saved_bytes: {type: integer, format: int64, description: is the total length of the hits.}
        served_bytes: {type: integer, format: int64}
    Status:
      description: sums up what the cache holds.
      type: object
      required: [version, catalog, storage, blobs, size, sources, sets, running_batches, faulty_blobs, drifted_urls, repos, stale_indexes,
        last_day, last_month, downloads]
      properties:
        version: {type: string}
        catalog: {type: string, description: is `sqlite` or `postgres`.}
        storage: {type: string, description: "is `file`, `s3` or `minio`."}
        blobs: {type: integer, format: int64}
        size: {type: integer, format: int64, description: is the total length of the blobs.}
        sources: {type: integer, format: int64}
        sets: {type: integer, format: int64}
        running_batches: {type: integer, format: int64}
        faulty_blobs: {type: integer, format: int64, description: counts the blobs known to be lost or damaged.}
        repos: {type: integer, format: int64}
        stale_indexes: {type: integer, format: int64, description: counts the repositories whose origin failed when it was last asked.}
        drifted_urls: {type: integer, format: int64, x-go-name: DriftedURLs}
        last_day: {allOf: [{$ref: "#/components/schemas/Usage"}], description: "covers 24 hours, with the one under way."}
        last_month: {allOf: [{$ref: "#/components/schemas/Usage"}], description: covers 30 days.}
        downloads: {type: array, items: {$ref: "#/components/schemas/Download"}, description: "are those of every replica, the oldest first."}
