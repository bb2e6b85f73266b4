<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Demo</sitename>
    <dbname>demowiki</dbname>
    <base>https://wiki.example/wiki/Main_Page</base>
    <case>first-letter</case>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="1" case="first-letter">Talk</namespace>
      <namespace key="6" case="first-letter">File</namespace>
      <namespace key="14" case="first-letter">Category</namespace>
    </namespaces>
  </siteinfo>
  <page>
    <title>Sun</title>
    <ns>0</ns>
    <id>1</id>
    <revision>
      <id>1</id>
      <text xml:space="preserve">The '''Sun''' is the [[star]] at the centre of the [[Solar System]]. Its [[gravity]] holds each [[planet]] in [[orbit]].</text>
    </revision>
  </page>
  <page>
    <title>Solar System</title>
    <ns>0</ns>
    <id>2</id>
    <revision>
      <id>2</id>
      <text xml:space="preserve">The [[Sun]] and what circles it: [[Mercury (planet)|Mercury]], [[Venus]], [[Earth]], [[Mars]], [[Jupiter]], [[Saturn]] and many [[comet]]s.
[[Category:Astronomy]]</text>
    </revision>
  </page>
  <page>
    <title>Star</title>
    <ns>0</ns>
    <id>3</id>
    <revision>
      <id>3</id>
      <text xml:space="preserve">A ball of hot gas held together by [[gravity]]. The nearest to [[Earth]] is the [[Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Planet</title>
    <ns>0</ns>
    <id>4</id>
    <revision>
      <id>4</id>
      <text xml:space="preserve">A round body in [[orbit]] around a [[star]]. The [[Solar System]] has eight. &lt;!-- [[Pluto]] is no longer one. --&gt;</text>
    </revision>
  </page>
  <page>
    <title>Mercury (planet)</title>
    <ns>0</ns>
    <id>5</id>
    <revision>
      <id>5</id>
      <text xml:space="preserve">The [[planet]] closest to the [[Sun]]. It has no [[natural satellite|moons]].</text>
    </revision>
  </page>
  <page>
    <title>Venus</title>
    <ns>0</ns>
    <id>6</id>
    <revision>
      <id>6</id>
      <text xml:space="preserve">The second [[planet]] from the [[Sun]], nearly as large as [[Earth]].</text>
    </revision>
  </page>
  <page>
    <title>Earth</title>
    <ns>0</ns>
    <id>7</id>
    <revision>
      <id>7</id>
      <text xml:space="preserve">The third [[planet]] from the [[Sun]]. It has one [[natural satellite]], the [[Moon]], which raises its [[tide]]s.</text>
    </revision>
  </page>
  <page>
    <title>Moon</title>
    <ns>0</ns>
    <id>8</id>
    <revision>
      <id>8</id>
      <text xml:space="preserve">[[File:Full Moon.jpg|thumb|Seen from [[Earth]]]] The [[natural satellite]] of [[the Earth]]. It shines by the light of the [[Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Mars</title>
    <ns>0</ns>
    <id>9</id>
    <revision>
      <id>9</id>
      <text xml:space="preserve">The fourth [[planet]] from the [[Sun]]. The larger of its two moons is [[Phobos]]. Its day is about as long as that of [[Earth#Rotation|Earth]].</text>
    </revision>
  </page>
  <page>
    <title>Phobos</title>
    <ns>0</ns>
    <id>10</id>
    <revision>
      <id>10</id>
      <text xml:space="preserve">A [[natural satellite]] of [[Mars]], in a slowly sinking [[orbit]].</text>
    </revision>
  </page>
  <page>
    <title>Jupiter</title>
    <ns>0</ns>
    <id>11</id>
    <revision>
      <id>11</id>
      <text xml:space="preserve">The largest [[planet]] of the [[Solar System]]. [[Galileo Galilei]] found four of its moons, among them [[Europa]].</text>
    </revision>
  </page>
  <page>
    <title>Europa</title>
    <ns>0</ns>
    <id>12</id>
    <revision>
      <id>12</id>
      <text xml:space="preserve">An icy [[natural satellite]] of [[Jupiter]], warmed by [[tide]]s.</text>
    </revision>
  </page>
  <page>
    <title>Saturn</title>
    <ns>0</ns>
    <id>13</id>
    <revision>
      <id>13</id>
      <text xml:space="preserve">A ringed [[planet]], the next beyond [[Jupiter]] from [[Sol|the Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Pluto</title>
    <ns>0</ns>
    <id>14</id>
    <revision>
      <id>14</id>
      <text xml:space="preserve">A dwarf [[planet]] far out in the [[Solar System]], beyond [[Neptune]].</text>
    </revision>
  </page>
  <page>
    <title>Comet</title>
    <ns>0</ns>
    <id>15</id>
    <revision>
      <id>15</id>
      <text xml:space="preserve">A lump of ice whose long [[orbit]] takes it close to the [[Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Orbit</title>
    <ns>0</ns>
    <id>16</id>
    <revision>
      <id>16</id>
      <text xml:space="preserve">The path along which [[gravity]] leads one body around another, as the [[Earth]] around the [[Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Gravity</title>
    <ns>0</ns>
    <id>17</id>
    <revision>
      <id>17</id>
      <text xml:space="preserve">The pull between masses. It shapes every [[orbit]], and was timed by [[Galileo Galilei]].</text>
    </revision>
  </page>
  <page>
    <title>Natural satellite</title>
    <ns>0</ns>
    <id>18</id>
    <revision>
      <id>18</id>
      <text xml:space="preserve">A body in [[orbit]] around a [[planet]], such as the [[Moon]].</text>
    </revision>
  </page>
  <page>
    <title>Tide</title>
    <ns>0</ns>
    <id>19</id>
    <revision>
      <id>19</id>
      <text xml:space="preserve">The rise and fall of the sea, caused by the [[gravity]] of the [[Moon]] and the [[Sun]].</text>
    </revision>
  </page>
  <page>
    <title>Galileo Galilei</title>
    <ns>0</ns>
    <id>20</id>
    <revision>
      <id>20</id>
      <text xml:space="preserve">An astronomer who turned a telescope on the [[Moon]], [[Venus]] and [[Jupiter]].</text>
    </revision>
  </page>
  <page>
    <title>Bread</title>
    <ns>0</ns>
    <id>21</id>
    <revision>
      <id>21</id>
      <text xml:space="preserve">Food baked from [[flour]] and water, often raised with [[yeast]].</text>
    </revision>
  </page>
  <page>
    <title>Flour</title>
    <ns>0</ns>
    <id>22</id>
    <revision>
      <id>22</id>
      <text xml:space="preserve">Ground grain, used for [[bread]].</text>
    </revision>
  </page>
  <page>
    <title>Yeast</title>
    <ns>0</ns>
    <id>23</id>
    <revision>
      <id>23</id>
      <text xml:space="preserve">A fungus that makes [[bread]] rise.</text>
    </revision>
  </page>
  <page>
    <title>Sandbox</title>
    <ns>0</ns>
    <id>24</id>
    <revision>
      <id>24</id>
      <text xml:space="preserve">A page for trying things, such as &lt;nowiki&gt;[[Sun]]&lt;/nowiki&gt;.</text>
    </revision>
  </page>
  <page>
    <title>Sol</title>
    <ns>0</ns>
    <id>25</id>
    <redirect title="Sun" />
    <revision>
      <id>25</id>
      <text xml:space="preserve">#REDIRECT [[Sun]]</text>
    </revision>
  </page>
  <page>
    <title>The Earth</title>
    <ns>0</ns>
    <id>26</id>
    <redirect title="Earth" />
    <revision>
      <id>26</id>
      <text xml:space="preserve">#REDIRECT [[Earth]]</text>
    </revision>
  </page>
  <page>
    <title>Talk:Pluto</title>
    <ns>1</ns>
    <id>27</id>
    <revision>
      <id>27</id>
      <text xml:space="preserve">Should this link to [[Comet]]?</text>
    </revision>
  </page>
</mediawiki>
