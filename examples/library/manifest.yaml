# Made-up papers. Each row of works.csv gives a work, an author, a venue and the edges between them.
schema:
  metadata: { name: library }
  graph:
    vertex_config:
      vertices:
        - name: work
          properties: [doi, title, { name: year, type: INT }]
          identity: [doi]
        - name: author
          properties: [id, name]
          identity: [id]
        - name: venue
          properties: [name]
          identity: [name]
    edge_config:
      edges:
        - { source: work, target: author, relation: written_by }
        - { source: work, target: venue, relation: published_in }
        - source: work
          target: work
          relation: cites
          properties: [{ name: page, type: INT }]

ingestion_model:
  resources:
    # No edge steps: each declared edge whose two ends the row gives is inferred.
    - name: works
      pipeline:
        - vertex: work
        - { vertex: author, from: { id: author, name: author_name } }
        - { vertex: venue, from: { name: venue } }
    # lookup_only refers to a work without creating it, so a wrong DOI is a reject.
    - name: citations
      pipeline:
        - { vertex: work, role: citing, from: { doi: citing }, lookup_only: true }
        - { vertex: work, role: cited, from: { doi: cited }, lookup_only: true }
        - edge: { source_role: citing, target_role: cited, relation: cites }

bindings:
  connectors:
    - { regex: '^works\.csv$', resource_name: works }
    - { regex: '^citations\.csv$', resource_name: citations }
