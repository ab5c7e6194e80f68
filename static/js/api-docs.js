// Starts Swagger UI. It is a file because the content security policy allows no inline script.
const container = document.getElementById("api-docs");

function addCsrfToken(request) {
  request.headers["X-CSRFToken"] = container.dataset.csrfToken;
  return request;
}

SwaggerUIBundle({
  domNode: container,
  url: container.dataset.schemaUrl,
  requestInterceptor: addCsrfToken,
  validatorUrl: null,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
});
