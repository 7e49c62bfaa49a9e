// The API's reference, at /docs.

// What makes a thing comes first and what deletes it last, so the examples run from top to bottom.
const place = (operation) => ({ put: -1, delete: 1 })[operation.get("method")] ?? 0;

// Swagger UI takes NDJSON for JSON, and would send its example as one quoted string.
const plainNdjson = () => ({
  afterLoad({ fn }) {
    const { getSampleSchema } = fn;
    fn.getSampleSchema = (schema, type, options, example) =>
      type === "application/x-ndjson" ? example : getSampleSchema(schema, type, options, example);
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  showCommonExtensions: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  plugins: [plainNdjson],
  operationsSorter: (one, other) => place(one) - place(other),
});
