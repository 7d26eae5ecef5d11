/** The bundle's entry. */

import "@xyflow/react/dist/style.css";
import "./editor.css";
import { ReactFlowProvider } from "@xyflow/react";
import { createRoot } from "react-dom/client";
import { call, type Reading } from "./api";
import { CatalogueContext, loadCatalogue } from "./catalogue";
import { Prose } from "./texts";
import { ignoreSecondClick } from "./useShortcuts";
import { Workbench } from "./Workbench";

const element = document.getElementById("editor")!;
const root = createRoot(element);
addEventListener("click", ignoreSecondClick, { capture: true });

Promise.all([loadCatalogue(), call<Reading>("read", { slug: element.dataset.slug })]).then(
  ([catalogue, first]) =>
    root.render(
      <CatalogueContext value={catalogue}>
        <ReactFlowProvider>
          <Workbench first={first} user={element.dataset.user!} />
        </ReactFlowProvider>
      </CatalogueContext>,
    ),
  (error) =>
    root.render(
      <p className="empty" role="alert">
        <Prose text={error.message} />
      </p>,
    ),
);
