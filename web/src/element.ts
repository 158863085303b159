// Served as /embed.js, and run in other people's pages: it must leave nothing there but the element.
import { CountersignChat } from "./embed/element";

if (!customElements.get("countersign-chat")) customElements.define("countersign-chat", CountersignChat);
