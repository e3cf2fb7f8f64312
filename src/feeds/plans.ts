import type { Feeds } from "../plan/manifest/feeds.js";
import { takeSnapshot } from "./database.js";
import { spoolTopic } from "./topics/topic.js";

/** What a manifest's connectors may read besides files. */
export const FEEDS: Feeds = { takeSnapshot, spoolTopic };
