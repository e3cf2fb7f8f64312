<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>graphfold</groupId>
  <artifactId>apoc-plugin</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j.procedure</groupId>
      <artifactId>apoc-core</artifactId>
      <version>${apoc.version}</version>
    </dependency>
    <!-- apoc-core needs this and does not say so. -->
    <dependency>
      <groupId>org.neo4j.procedure</groupId>
      <artifactId>apoc-common</artifactId>
      <version>${apoc.version}</version>
    </dependency>
  </dependencies>
</project>
